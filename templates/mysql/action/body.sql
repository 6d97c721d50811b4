gp_body: BEGIN
    DECLARE gp_refusal, gp_hash, gp_definition, gp_statement, gp_old_definition, gp_old_hash, gp_decision{% if routine == "run" %}, gp_action{% endif %} text;
    DECLARE gp_normal, gp_before, gp_raw{% if routine == "run" %}, gp_values{% endif %} longtext;
    DECLARE gp_caller text DEFAULT LEFT(USER(), CHAR_LENGTH(USER()) - LOCATE('@', REVERSE(USER())));
    DECLARE gp_expires datetime(3);
    DECLARE gp_count, gp_approves int;
    DECLARE gp_no CONDITION FOR SQLSTATE '45000';
    DECLARE CONTINUE HANDLER FOR NOT FOUND, SQLWARNING BEGIN END;
    {# The server's own words can quote a hidden value. #}
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
        GET DIAGNOSTICS CONDITION 1 gp_count = MYSQL_ERRNO;
        ROLLBACK;
        SET gp_refusal = LEFT(CONCAT('grantproof: ', IFNULL(gp_refusal, CONCAT('the server refused it with error ', gp_count, ', and nothing was changed'))), 128);
        SIGNAL gp_no SET MESSAGE_TEXT = gp_refusal;
    END;
    {# A caller can change each of these for its own connection. #}
    SET SESSION time_zone = DEFAULT, SESSION timestamp = DEFAULT, SESSION foreign_key_checks = 1, SESSION unique_checks = 1,
        SESSION auto_increment_increment = DEFAULT, SESSION auto_increment_offset = DEFAULT, SESSION sql_auto_is_null = 0
        {%- if mariadb %}, SESSION check_constraint_checks = 1, SESSION system_versioning_asof = DEFAULT{% endif %};
    IF @@session.insert_id <> 0 THEN SET gp_refusal = 'insert_id is set'; SIGNAL gp_no; END IF;
    SET gp_approves = gp_caller NOT IN ({{ executor }}, {{ agent }}) AND (gp_caller IN ({{ approvers }}) OR EXISTS (
  {% if mariadb %}
        SELECT 1 FROM mysql.roles_mapping WHERE role IN ({{ approvers }}) AND CAST(user AS BINARY) = CAST(gp_caller AS BINARY)
  {% else %}
        SELECT 1 FROM mysql.role_edges WHERE from_user IN ({{ approvers }}) AND CAST(to_user AS BINARY) = CAST(gp_caller AS BINARY)
  {% endif %}
    ));
{% if routine == "history" %}
    SELECT l.operation, l.stage, CONCAT(REPLACE(l.at, ' ', 'T'), 'Z'), l.actor, l.result, l.action, l.statement, l.parameters,
           IF(gp_approves, l.`before`, NULL), l.state_hash, l.conversation,
           CONCAT(REPLACE(l.expires_at, ' ', 'T'), 'Z'), l.expires_at < CONVERT_TZ(SYSDATE(3), @@session.time_zone, '+00:00'), l.row_count
    FROM {{ home }}.ledger l
    WHERE (gp_operation IS NULL OR l.operation = gp_operation)
      AND (gp_which = 'all' OR NOT EXISTS (SELECT 1 FROM {{ home }}.ledger d WHERE d.operation = l.operation AND d.stage = 2))
    ORDER BY l.stage, l.at;
{% elif routine == "decide" %}
    START TRANSACTION;
    SET gp_refusal = 'this login is not an approver';
    IF NOT gp_approves THEN SIGNAL gp_no; END IF;
    SET gp_refusal = 'there is no such operation';
    SELECT stage INTO gp_count FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 1 FOR UPDATE;
    IF gp_count IS NULL OR gp_result NOT IN ('approved', 'rejected') THEN SIGNAL gp_no; END IF;
    SET gp_refusal = NULL;
    INSERT INTO {{ home }}.ledger (operation, stage, at, actor, result, expires_at)
    VALUES (gp_operation, 2, CONVERT_TZ(SYSDATE(3), @@session.time_zone, '+00:00'), USER(), gp_result, IF(gp_result = 'approved', CONVERT_TZ(SYSDATE(3), @@session.time_zone, '+00:00') + INTERVAL {{ expires }} SECOND, NULL))
    ON DUPLICATE KEY UPDATE stage = stage;
    SELECT result INTO gp_decision FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 2 FOR UPDATE;
    IF gp_decision <> gp_result THEN SET gp_refusal = 'it has already been decided otherwise'; SIGNAL gp_no; END IF;
    COMMIT;
{% else %}
    START TRANSACTION;
    IF gp_caller <> {{ executor }} THEN SET gp_refusal = 'this login is not the executor'; SIGNAL gp_no; END IF;
  {% if routine == "run" %}
    SELECT action, parameters, definition, state_hash INTO gp_action, gp_values, gp_old_definition, gp_old_hash
    FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 1 FOR UPDATE;
    IF EXISTS (SELECT 1 FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 3) THEN COMMIT; LEAVE gp_body; END IF;
    SELECT result, expires_at INTO gp_decision, gp_expires FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 2 FOR UPDATE;
    SET gp_refusal = CASE WHEN gp_action IS NULL THEN 'there is no such operation' WHEN gp_decision IS NULL THEN 'it has not been approved'
                          WHEN gp_decision <> 'approved' THEN 'it was rejected' WHEN gp_expires < CONVERT_TZ(SYSDATE(3), @@session.time_zone, '+00:00') THEN 'its approval has expired' END;
    IF gp_refusal IS NOT NULL THEN SIGNAL gp_no; END IF;
  {% endif %}
    SET gp_refusal = 'there is no such action';
    IF false THEN SIGNAL gp_no;
  {% for action in actions if routine != "state_of" or action.verb != "insert" %}
    {% set parameters = action.parameters | selectattr("is_key") | list if routine == "state_of" else action.parameters %}
    ELSEIF gp_action = {{ action.name }} THEN BEGIN
    {% for p in parameters %}
        DECLARE {{ p.variable }} {{ p.declaration }};
    {% endfor %}
        SET gp_definition = {{ action.definition }};
    {% if routine == "run" %}
        IF gp_old_definition <> gp_definition THEN SET gp_refusal = 'the action has been redefined since the proposal'; SIGNAL gp_no; END IF;
    {% endif %}
        SET gp_refusal = 'it has a value that the action does not take';
        IF NOT IFNULL(JSON_CONTAINS(JSON_ARRAY({{ parameters | map(attribute="name") | list }}), JSON_KEYS(gp_values)), 0) THEN SIGNAL gp_no; END IF;
    {% for p in parameters %}
        SET gp_refusal = {{ p.bad_type }}, gp_raw = JSON_EXTRACT(gp_values, CONCAT('$."', {{ p.name }}, '"'));
        SET gp_raw = JSON_UNQUOTE(NULLIF(gp_raw, 'null'));
      {% if p.is_integer %}
        SET gp_raw = CASE gp_raw WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE gp_raw END;
      {% endif %}
        SET {{ p.variable }} = gp_raw;
      {# The server would round, and so might mean another row. #}
      {% if p.is_integer %}
        IF gp_raw NOT REGEXP '^[-+]?[0-9]+$' THEN SIGNAL gp_no; END IF;
      {% endif %}
        SET gp_refusal = {{ p.bad_value }}, gp_raw = {{ p.variable }};
        IF NOT IFNULL(gp_raw IS NOT NULL
            {%- if p.one_of %} AND {% if p.is_text %}CAST(gp_raw AS BINARY){% else %}{{ p.variable }}{% endif %} IN ({{ p.one_of }}){% endif %}
            {%- if p.min or p.max %} AND gp_raw REGEXP '^-?[0-9]+([.][0-9]+)?(e-?[0-9]+)?$'{% endif %}
            {%- if p.min %} AND gp_raw + 0 >= {{ p.min }}{% endif %}
            {%- if p.max %} AND gp_raw + 0 <= {{ p.max }}{% endif %}
            {%- if p.max_length %} AND CHAR_LENGTH(gp_raw) <= {{ p.max_length }}{% endif %}
            {%- if p.pattern %} AND CAST(REGEXP_SUBSTR(gp_raw, {{ p.pattern }}) AS BINARY) = CAST(gp_raw AS BINARY) AND gp_raw REGEXP {{ p.pattern }}{% endif %}
            {%- if p.optional %} OR gp_raw IS NULL{% endif %}, 0) THEN SIGNAL gp_no; END IF;
    {% endfor %}
        SET gp_refusal = NULL;
    {% if routine == "propose" %}
        SET gp_statement = {{ action.statement }};
        SET gp_normal = JSON_OBJECT({% for p in parameters %}{{ p.name }}, CONVERT({{ p.variable }} USING utf8mb4){% if not loop.last %}, {% endif %}{% endfor %});
        SELECT definition = gp_definition AND action = gp_action AND parameters = gp_normal INTO gp_count FROM {{ home }}.ledger WHERE operation = gp_operation AND stage = 1;
        IF gp_count = 1 THEN COMMIT; LEAVE gp_body; END IF;
        IF gp_count = 0 THEN SET gp_refusal = 'this id is already in use for another change'; SIGNAL gp_no; END IF;
    {% endif %}
    {% if action.verb != "insert" %}
        SELECT SHA2(CONCAT((SELECT k FROM {{ home }}.secret), SHA2(CONCAT_WS(',', {% for column in action.columns %}IFNULL(SHA2(CAST({{ column }} AS BINARY), 256), '-'){% if not loop.last %}, {% endif %}{% endfor %}), 256)), 256),
               JSON_OBJECT({% for p in action.shown %}{{ p.name }}, CONVERT({{ p.column }} USING utf8mb4){% if not loop.last %}, {% endif %}{% endfor %})
        INTO gp_hash, gp_before FROM {{ action.table }} WHERE {% include "action/match.sql" %}{% if routine == "run" %} FOR UPDATE{% endif %};
        IF gp_hash IS NULL THEN SET gp_refusal = 'there is no such row within the scope of the action'; SIGNAL gp_no; END IF;
    {% elif action.filter %}
        IF NOT EXISTS ({% include "action/new_row.sql" %}) THEN SET gp_refusal = 'the row would be outside the scope of the action'; SIGNAL gp_no; END IF;
    {% endif %}
    {% if routine == "run" %}
        IF NOT (gp_hash <=> gp_old_hash) THEN SET gp_refusal = 'the row has changed since the proposal'; SIGNAL gp_no; END IF;
        {% include "action/change.sql" %};
        {# A row that already has these values counts as none. #}
        IF ROW_COUNT() > 1 THEN SET gp_refusal = 'it would not change exactly one row'; SIGNAL gp_no; END IF;
      {% if action.verb == "update" and action.filter %}
        SET gp_count = NULL;
        SELECT 1 INTO gp_count FROM {{ action.table }} WHERE {% include "action/match.sql" %} FOR UPDATE;
        IF gp_count IS NULL THEN SET gp_refusal = 'the row would be outside the scope of the action'; SIGNAL gp_no; END IF;
      {% endif %}
    {% endif %}
    END;
  {% endfor %}
    ELSE SIGNAL gp_no;
    END IF;
  {% if routine == "run" %}
    INSERT INTO {{ home }}.ledger (operation, stage, at, actor, result, row_count) VALUES (gp_operation, 3, CONVERT_TZ(SYSDATE(3), @@session.time_zone, '+00:00'), USER(), 'done', 1);
  {% elif routine == "propose" %}
    IF gp_seen <> gp_hash THEN SET gp_refusal = 'the row has changed since it was read'; SIGNAL gp_no; END IF;
    INSERT INTO {{ home }}.ledger (operation, stage, at, actor, result, action, definition, statement, parameters, `before`, state_hash, conversation)
    VALUES (NULLIF(gp_operation, ''), 1, CONVERT_TZ(SYSDATE(3), @@session.time_zone, '+00:00'), USER(), 'proposed', gp_action, gp_definition, gp_statement, gp_normal, gp_before, gp_hash, gp_conversation);
  {% endif %}
    COMMIT;
  {% if routine == "state_of" %}
    SELECT gp_hash;
  {% endif %}
{% endif %}
END gp_body
