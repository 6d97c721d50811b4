# yaml-language-server: $schema=../docs/profile.schema.json
# A signed-off profile for a production database.
engine: postgres
role: agent_reader
owner: platform-team@example.com
review_by: 2027-07-01
target:
  kind: production
  approved_by: data-protection@example.com
  reason: dispatchers ask about today's delays, and the copy is a day old
env: {admin_url: FREIGHT_ADMIN_URL, agent_url: FREIGHT_AGENT_URL}

views:
  recent_consignments:
    from: ops.consignments
    columns: [id, depot_id, status, booked_on]
    where: handling = 'standard' and booked_on > current_date - 90
  depots: {from: ops.depots, columns: [id, city]}

limits:
  statement: 5s
  lock: 500ms
  idle_transaction: 5s
  connections: 3
  temp_files: 64MB
public: strict
record: true
