EXEC {{ home }}.{{ name }} {{ arguments }}
