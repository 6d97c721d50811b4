{# The right is checked before the number of arguments. #}
/* prepared only */ SELECT {{ routine }}()
