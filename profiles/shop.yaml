# yaml-language-server: $schema=../docs/profile.schema.json
# For the sample databases in shop.sql, on MySQL or MariaDB.
engine: mysql
role: agent_reader
host: "%"
owner: platform-team@example.com
target: {kind: disposable}

schema: reporting
views:
  customers: {from: shop.customers, columns: [id, country]}
  orders:
    from: shop.orders
    columns: [id, reference, customer_id, total]
    where: handling = 'standard'
tables:
  shop.visits: [id, page]
schemas: [price_list]

limits:
  statement: 1s
  connections: 5

probes:
  - {name: no salaries, sql: select * from hr.salaries, expect: denied}
