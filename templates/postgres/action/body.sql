
#variable_conflict use_column
DECLARE
    gp_refusal text; gp_values jsonb; gp_normal jsonb; gp_before jsonb; gp_hash text; gp_definition text; gp_statement text; gp_count bigint;
    gp_proposal {{ home }}.ledger; gp_decision {{ home }}.ledger;{% if routine == "run" %} gp_action text;{% endif %}

BEGIN
{% if routine == "history" %}
    RETURN QUERY
    SELECT l.operation, l.stage, to_char(l.at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), l.actor, l.result, l.action, l.statement, l.parameters,
           CASE WHEN session_user <> {{ executor }} THEN l.before END, l.state_hash, l.conversation,
           to_char(l.expires_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), (l.expires_at < clock_timestamp())::int, l.row_count
    FROM {{ home }}.ledger l
    WHERE (gp_operation IS NULL OR l.operation = gp_operation)
      AND (gp_which = 'all' OR NOT EXISTS (SELECT FROM {{ home }}.ledger d WHERE d.operation = l.operation AND d.stage = 2))
    ORDER BY l.stage, l.at;
{% elif routine == "decide" %}
    gp_refusal := 'this login is not an approver';
    IF session_user IN ({{ executor }}, {{ agent }}) OR NOT EXISTS (SELECT FROM pg_roles WHERE rolname IN ({{ approvers }}) AND pg_has_role(session_user, oid, 'MEMBER')) THEN RAISE 'no'; END IF;
    gp_refusal := 'there is no such operation';
    IF gp_result NOT IN ('approved', 'rejected') OR NOT EXISTS (SELECT FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 1) THEN RAISE 'no'; END IF;
    gp_refusal := NULL;
    INSERT INTO {{ home }}.ledger (operation, stage, result, expires_at)
    VALUES (gp_operation, 2, gp_result, CASE gp_result WHEN 'approved' THEN clock_timestamp() + {{ expires }} * interval '1 s' END) ON CONFLICT DO NOTHING;
    gp_refusal := 'it has already been decided otherwise';
    IF NOT EXISTS (SELECT FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 2 AND result = gp_result) THEN RAISE 'no'; END IF;
{% else %}
    IF session_user <> {{ executor }} THEN gp_refusal := 'this login is not the executor'; RAISE 'no'; END IF;
  {% if routine == "run" %}
    SELECT * INTO gp_proposal FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 1 FOR UPDATE;
    IF EXISTS (SELECT FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 3) THEN RETURN; END IF;
    SELECT * INTO gp_decision FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 2;
    gp_refusal := CASE WHEN gp_proposal.stage IS NULL THEN 'there is no such operation' WHEN gp_decision.stage IS NULL THEN 'it has not been approved'
                       WHEN gp_decision.result <> 'approved' THEN 'it was rejected' WHEN gp_decision.expires_at < clock_timestamp() THEN 'its approval has expired' END;
    IF gp_refusal IS NOT NULL THEN RAISE 'no'; END IF;
    gp_action := gp_proposal.action; gp_values := gp_proposal.parameters;
  {% else %}
    gp_values := gp_given::jsonb;
  {% endif %}
  {% if routine == "propose" %}
    SELECT * INTO gp_proposal FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 1;
  {% endif %}
    gp_refusal := 'there is no such action';
    IF false THEN NULL;
  {% for action in actions if routine != "state_of" or action.verb != "insert" %}
    {% set parameters = action.parameters | selectattr("is_key") | list if routine == "state_of" else action.parameters %}
    ELSIF gp_action = {{ action.name }} THEN
        gp_definition := {{ action.definition }};
    {% if routine == "run" %}
        IF gp_proposal.definition <> gp_definition THEN gp_refusal := 'the action has been redefined since the proposal'; RAISE 'no'; END IF;
    {% endif %}
        gp_refusal := 'it has a value that the action does not take';
        IF gp_values - ARRAY[{{ parameters | map(attribute="name") | list }}] <> '{}' THEN RAISE 'no'; END IF;
    {# Each variable has a block of its own, so that a value of the wrong type can be named. #}
    {% for p in parameters %}
        gp_refusal := {{ p.bad_type }};
        DECLARE {{ p.variable }} {{ action.table }}.{{ p.column }}%TYPE := gp_values ->> {{ p.name }}; BEGIN
        gp_refusal := {{ p.bad_value }};
        IF NOT coalesce({{ p.variable }} IS NOT NULL
            {%- if p.one_of %} AND {{ p.variable }} IN ({{ p.one_of }}){% endif %}
            {%- if p.min %} AND {{ p.variable }}::text::numeric BETWEEN {{ p.min }} AND 1e308{% endif %}
            {%- if p.max %} AND {{ p.variable }}::text::numeric <= {{ p.max }}{% endif %}
            {%- if p.max_length %} AND length({{ p.variable }}::text) <= {{ p.max_length }}{% endif %}
            {%- if p.pattern %} AND {{ p.variable }}::text ~ {{ p.pattern }}{% endif %}
            {%- if p.optional %} OR {{ p.variable }} IS NULL{% endif %}, false) THEN RAISE 'no'; END IF;
    {% endfor %}
        gp_refusal := NULL;
    {% if routine == "propose" %}
        gp_statement := {{ action.statement }};
        gp_normal := jsonb_object(ARRAY[{% for p in parameters %}{{ p.name }}, {{ p.variable }}::text{% if not loop.last %}, {% endif %}{% endfor %}]);
        IF gp_proposal.definition = gp_definition AND gp_proposal.action = gp_action AND gp_proposal.parameters = gp_normal THEN RETURN; END IF;
        IF gp_proposal.stage = 1 THEN gp_refusal := 'this id is already in use for another change'; RAISE 'no'; END IF;
    {% endif %}
    {% if action.verb != "insert" %}
        SELECT encode(sha256((SELECT k FROM {{ home }}.secret) || sha256(convert_to(ROW({{ action.table }}.*)::text, 'UTF8'))), 'hex'),
               jsonb_object(ARRAY[{% for p in action.shown %}{{ p.name }}, {{ p.column }}::text{% if not loop.last %}, {% endif %}{% endfor %}])
        INTO gp_hash, gp_before FROM {{ action.table }} WHERE {% include "action/match.sql" %}{% if routine == "run" %} FOR UPDATE{% endif %};
        IF gp_hash IS NULL THEN gp_refusal := 'there is no such row within the scope of the action'; RAISE 'no'; END IF;
    {% elif action.filter %}
        IF NOT EXISTS ({% include "action/new_row.sql" %}) THEN gp_refusal := 'the row would be outside the scope of the action'; RAISE 'no'; END IF;
    {% endif %}
    {% if routine == "run" %}
        IF gp_hash IS DISTINCT FROM gp_proposal.state_hash THEN gp_refusal := 'the row has changed since the proposal'; RAISE 'no'; END IF;
        {% include "action/change.sql" %};
        GET DIAGNOSTICS gp_count = ROW_COUNT;
        {# A deferred trigger would otherwise fire at the commit, past the handler below. #}
        SET CONSTRAINTS ALL IMMEDIATE;
        IF gp_count <> 1 THEN gp_refusal := 'it would not change exactly one row'; RAISE 'no'; END IF;
      {% if action.verb == "update" and action.filter %}
        IF NOT EXISTS (SELECT FROM {{ action.table }} WHERE {% include "action/match.sql" %}) THEN gp_refusal := 'the row would be outside the scope of the action'; RAISE 'no'; END IF;
      {% endif %}
    {% endif %}
        {% for p in parameters %}END; {% endfor %}

  {% endfor %}
    ELSE RAISE 'no';
    END IF;
  {% if routine == "state_of" %}
    RETURN gp_hash;
  {% elif routine == "run" %}
    INSERT INTO {{ home }}.ledger (operation, stage, result, row_count) VALUES (gp_operation, 3, 'done', gp_count);
  {% else %}
    IF gp_seen <> gp_hash THEN gp_refusal := 'the row has changed since it was read'; RAISE 'no'; END IF;
    INSERT INTO {{ home }}.ledger (operation, stage, result, action, definition, statement, parameters, before, state_hash, conversation)
    VALUES (gp_operation, 1, 'proposed', gp_action, gp_definition, gp_statement, gp_normal, gp_before, gp_hash, gp_conversation);
  {% endif %}
{% endif %}
{# The server's own words can quote a hidden value. #}
EXCEPTION WHEN OTHERS THEN
    RAISE 'grantproof: %', coalesce(gp_refusal, 'the server refused it with SQLSTATE ' || SQLSTATE || ', and nothing was changed');
END
