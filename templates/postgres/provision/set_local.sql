SET LOCAL {{ name }} = {{ values }}
