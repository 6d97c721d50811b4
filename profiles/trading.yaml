# yaml-language-server: $schema=../docs/profile.schema.json
# For the sample database in trading.sql.
engine: sqlserver
role: agent_reader
identity: login
owner: platform-team@example.com
target: {kind: disposable}

schema: reporting
views:
  employee_directory:
    from: hr.employees
    columns: [id, display_title, department]
  orders:
    from: sales.orders
    columns: [id, customer_id, total]
    where: confidential = 0
tables:
  sales.customers: [id, country]
schemas: [stock]

limits:
  statement: 1s

probes:
  - {name: no salaries, sql: select salary from hr.employees, expect: denied}
