# yaml-language-server: $schema=../docs/profile.schema.json
# The demo's profile, for the sample database in freight.sql.
engine: postgres
role: agent_reader
owner: platform-team@example.com
target: {kind: disposable}

schema: reporting
views:
  consignments:
    from: ops.consignments
    columns: [id, reference, customer_id, depot_id, status, weight_kg, booked_on, delivered_on]
    where: handling = 'standard'
  customers: {from: ops.customers, columns: [id, name, segment]}
  depots: {from: ops.depots, columns: [id, code, city]}
  delays_per_day:
    sql: |
      select booked_on, count(*) as delayed
      from ops.consignments
      where status = 'delayed' and handling = 'standard'
      group by booked_on
functions: [ops.transit_days]

limits:
  statement: 2s
public: strict
record: true

probes:
  - {name: no salaries, sql: "select * from hr.salaries", expect: denied}
  - {name: delays can be counted, sql: "select sum(delayed) from delays_per_day", expect: allowed}

serve:
  tools:
    consignments_at_depot:
      description: The latest consignments at one depot.
      sql: |
        select id, status, booked_on from consignments
        where depot_id = {{depot}} and status = coalesce({{status}}, status)
        order by booked_on desc limit 20
      parameters:
        depot: {type: integer, min: 1}
        status: {type: text, one_of: [delayed, delivered], optional: true}
