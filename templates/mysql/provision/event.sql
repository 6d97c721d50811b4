{{ verb }} DEFINER = {{ definer }} EVENT {% if guarded %}IF NOT EXISTS {% endif %}{{ database }}.limits ON SCHEDULE EVERY 1 SECOND ENABLE COMMENT {{ comment }} DO
{{ body }}
