CALL {{ home }}.{{ name }}({{ arguments }})
