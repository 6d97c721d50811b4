# Copy to .github/workflows/, and put the repository that holds grantproof in place of OWNER.
name: Grant review
on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  review:
    # The runner must be able to reach the databases.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4
        with:
          path: reports
          key: grantproof-${{ github.run_id }}
          restore-keys: grantproof-
      - uses: OWNER/grantproof/ci@main
        with:
          command: review
          profile: profiles
        env:
          # One variable for each profile, as its `env.agent_url` names it.
          FREIGHT_AGENT_URL: ${{ secrets.FREIGHT_AGENT_URL }}
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: reports
          key: grantproof-${{ github.run_id }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: grant-review
          path: reports
