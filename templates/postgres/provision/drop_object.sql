DROP {{ kind }} {{ name }}
