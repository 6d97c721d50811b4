USE {{ name }}
