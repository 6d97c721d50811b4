SELECT name FROM pg_settings WHERE context = 'user'{% if version >= 15 %} OR has_parameter_privilege(name, 'SET'){% endif %}
