{% if step == "begin" %}
{% include "provision/begin.sql" %}
{% elif step == "commit" %}
COMMIT TRANSACTION
{% elif step == "executor" %}
{{ about.role }}
{% elif step == "schema" %}
CREATE SCHEMA {{ home }} AUTHORIZATION dbo
{% elif step == "ledger" %}
{# Stage 1 is the proposal, 2 the decision and 3 the run. The key lets each happen once. #}
CREATE TABLE {{ home }}.ledger (
    operation nvarchar(200) COLLATE Latin1_General_BIN2 NOT NULL CHECK (operation <> N''), stage int NOT NULL, at datetime2(3) NOT NULL DEFAULT SYSUTCDATETIME(),
    actor sysname NOT NULL DEFAULT ORIGINAL_LOGIN(), result nvarchar(20) NOT NULL, action nvarchar(64), definition char(64), statement nvarchar(max),
    parameters nvarchar(max) COLLATE Latin1_General_BIN2, [before] nvarchar(max), state_hash char(64), conversation nvarchar(200), expires_at datetime2(3), row_count int,
    PRIMARY KEY (operation, stage))
{% elif step == "secret" %}
SELECT CAST(CRYPT_GEN_RANDOM(32) AS binary(32)) AS k INTO {{ home }}.secret
{% elif step == "drop_routine" %}
DROP PROCEDURE IF EXISTS {{ home }}.{{ about.name }}
{% elif step == "create_routine" %}
CREATE PROCEDURE {{ about.body }}
{% elif step in ["grant", "revoke"] %}
{% if step == "grant" %}GRANT{% else %}REVOKE{% endif %} {{ about.privilege }} ON {% if about.object %}OBJECT::{{ home }}.{{ about.object }}{% else %}SCHEMA::{{ home }}{% endif %} {% if step == "grant" %}TO {{ about.grantee }}{% else %}FROM {{ about.grantee }} CASCADE{% endif %}
{% elif step == "drop_table" %}
DROP TABLE {{ home }}.{{ about.name }}
{% elif step == "drop_schema" %}
DROP SCHEMA {{ home }}
{% endif %}
