/* prepared only */ CREATE {% if temporary %}TEMPORARY {% endif %}TABLE {{ database }}.grantproof_probe (n INT)
