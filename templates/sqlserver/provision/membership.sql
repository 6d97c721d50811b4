ALTER {% if on_server %}SERVER {% endif %}ROLE {{ role }} {% if add %}ADD{% else %}DROP{% endif %} MEMBER {{ member }}
