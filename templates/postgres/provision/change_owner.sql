ALTER {{ kind }} {{ name }} OWNER TO {{ owner }}
