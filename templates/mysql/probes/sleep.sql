SELECT SLEEP({{ seconds }})
