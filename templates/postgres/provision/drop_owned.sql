DROP OWNED BY {{ role }}
