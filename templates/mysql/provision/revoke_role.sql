REVOKE {{ role }} FROM {{ account }}
