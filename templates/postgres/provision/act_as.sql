{% if role %}SET ROLE {{ role }}{% else %}RESET ROLE{% endif %}
