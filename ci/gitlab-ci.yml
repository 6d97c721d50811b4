# GRANTPROOF_IMAGE is the image built from ci/Dockerfile. It has its own PostgreSQL, so the job needs no Docker service.
agent-boundary:
  image:
    name: $GRANTPROOF_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - grantproof test agent.yaml --sandbox postgres --load migrations --format junit > grantproof.xml
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: grantproof.xml
