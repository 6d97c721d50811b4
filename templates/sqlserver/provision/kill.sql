KILL {{ id }}
