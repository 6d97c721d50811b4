{% if step == "begin" %}
BEGIN READ WRITE; SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL standard_conforming_strings = on; SET LOCAL lock_timeout = '2s'
{% elif step == "commit" %}
COMMIT
{% elif step == "executor" %}
{{ about.name }}
{% elif step == "schema" %}
CREATE SCHEMA {{ home }}
{% elif step == "ledger" %}
{# Stage 1 is the proposal, 2 the decision and 3 the run. The key lets each happen once. #}
CREATE TABLE {{ home }}.ledger (
    operation text CHECK (length(operation) BETWEEN 1 AND 200), stage int, at timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor text NOT NULL DEFAULT session_user, result text NOT NULL, action text, definition text, statement text, parameters jsonb,
    before jsonb, state_hash text, conversation text CHECK (length(conversation) <= 200), expires_at timestamptz, row_count int,
    PRIMARY KEY (operation, stage))
{% elif step == "secret" %}
CREATE TABLE {{ home }}.secret AS SELECT sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())) AS k
{% elif step == "drop_routine" %}
DROP FUNCTION IF EXISTS {{ home }}.{{ about.name }}
{% elif step == "create_routine" %}
{# The settings fix how values are read and printed, and keep a trigger's notices from the caller. #}
CREATE FUNCTION {{ home }}.{{ about.name }}
{%- if about.routine == "propose" %}(gp_operation text, gp_action text, gp_given text, gp_conversation text, gp_seen text) RETURNS void
{% elif about.routine == "state_of" %}(gp_action text, gp_given text) RETURNS text
{% elif about.routine == "decide" %}(gp_operation text, gp_result text) RETURNS void
{% elif about.routine == "run" %}(gp_operation text) RETURNS void
{% else %}(gp_operation text, gp_which text)
RETURNS TABLE (operation text, stage int, at text, actor text, result text, action text, statement text, parameters jsonb,
    before jsonb, state_hash text, conversation text, expires_at text, expired int, row_count int)
{% endif %}
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET TimeZone FROM CURRENT SET DateStyle = 'ISO, YMD'
SET IntervalStyle = 'postgres' SET extra_float_digits = 1 SET bytea_output = 'hex' SET standard_conforming_strings = on
SET client_min_messages = 'error' SET array_nulls = on SET transform_null_equals = off SET lc_monetary FROM CURRENT
AS {{ about.quoted_body }}
{% elif step in ["revoke", "close"] %}
{# Takes every right in the schema, those from default privileges too. The grants follow. #}
DO {{ close }}
{% elif step == "grant" %}
GRANT {{ about.privilege }} ON {% if about.object %}FUNCTION {{ home }}.{{ about.object }}{% else %}SCHEMA {{ home }}{% endif %} TO {{ about.grantee }}
{% elif step == "drop_table" %}
DROP TABLE {{ home }}.{{ about.name }}
{% elif step == "drop_schema" %}
DROP SCHEMA {{ home }}
{% endif %}
