{% if step == "begin" %}
{# A routine keeps the mode that it was created in. #}
SET NAMES utf8mb4, SESSION sql_mode = 'STRICT_ALL_TABLES', SESSION lock_wait_timeout = 2
{% elif step == "executor" %}
{{ about.name }}@{{ about.host }}
{% elif step == "schema" %}
CREATE DATABASE {{ home }} CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
{% elif step == "ledger" %}
{# Stage 1 is the proposal, 2 the decision and 3 the run. The key lets each happen once. #}
CREATE TABLE {{ home }}.ledger (
    operation varchar(200) NOT NULL, stage int NOT NULL, at datetime(3) NOT NULL, actor text NOT NULL, result text NOT NULL, action text,
    definition text, statement text, parameters mediumtext, `before` longtext, state_hash text, conversation varchar(200),
    expires_at datetime(3), row_count int, PRIMARY KEY (operation, stage)) ENGINE = InnoDB
{% elif step == "secret" %}
CREATE TABLE {{ home }}.secret (id tinyint PRIMARY KEY DEFAULT 1, k binary(32) NOT NULL) ENGINE = InnoDB
{% elif step == "fill_secret" %}
INSERT IGNORE INTO {{ home }}.secret (k) VALUES (RANDOM_BYTES(32))
{% elif step == "drop_routine" %}
DROP PROCEDURE IF EXISTS {{ home }}.{{ about.name }}
{% elif step == "create_routine" %}
CREATE PROCEDURE {{ home }}.{{ about.name }}
{%- if about.routine == "propose" %}(gp_operation text, gp_action text, gp_values text, gp_conversation text, gp_seen text)
{% elif about.routine == "state_of" %}(gp_action text, gp_values text)
{% elif about.routine == "decide" %}(gp_operation text, gp_result text)
{% elif about.routine == "run" %}(gp_operation text)
{% else %}(gp_operation text, gp_which text)
{% endif %}
SQL SECURITY DEFINER
{{ about.body }}
{% elif step in ["grant", "revoke"] %}
{% if step == "grant" %}GRANT EXECUTE{% else %}REVOKE ALL{% endif %} ON {% if about.is_routine %}PROCEDURE {% endif %}{{ home }}.{% if about.object %}{{ about.object }}{% else %}*{% endif %} {% if step == "grant" %}TO{% else %}FROM{% endif %} {{ about.grantee }}
{% elif step == "drop_table" %}
DROP TABLE {{ home }}.{{ about.name }}
{% elif step == "drop_schema" %}
DROP DATABASE {{ home }}
{% endif %}
