ALTER {% if contained %}USER{% else %}LOGIN{% endif %} {{ name }} WITH PASSWORD = {{ password }}
