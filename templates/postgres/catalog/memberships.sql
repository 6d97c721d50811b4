SELECT r.rolname::text AS role, u.rolname::text AS member, m.admin_option AS admin,
{% if version >= 16 %}
       pg_get_userbyid(m.grantor)::text AS grantor, m.inherit_option AS inherit, m.set_option AS set
{% else %}
       NULL::text AS grantor, u.rolinherit AS inherit, true AS set
{% endif %}
FROM pg_auth_members m
JOIN pg_roles r ON r.oid = m.roleid
JOIN pg_roles u ON u.oid = m.member
ORDER BY r.rolname, u.rolname, m.grantor
