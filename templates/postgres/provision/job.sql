{% if command %}SELECT cron.schedule({{ name }}, '* * * * *', {{ command }}){% else %}SELECT cron.unschedule(jobid) FROM cron.job WHERE jobname = {{ name }}{% endif %}
