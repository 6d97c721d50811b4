DO {{ body }}
