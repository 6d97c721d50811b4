/* prepared only */ {{ statement }}
