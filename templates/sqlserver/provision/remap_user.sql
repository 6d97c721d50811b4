ALTER USER {{ name }} WITH LOGIN = {{ name }}
