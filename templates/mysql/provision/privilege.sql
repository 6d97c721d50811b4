{{ verb }} {{ privilege }}{% if columns %} ({{ columns }}){% endif %} ON {% if kind %}{{ kind }} {% endif %}{{ on }}{% if whole_database %}.*{% endif %} {{ preposition }} {{ account }}
