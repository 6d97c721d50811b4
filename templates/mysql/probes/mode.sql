SET SESSION TRANSACTION {% if read_only %}READ ONLY{% else %}READ WRITE{% endif %}
