BEGIN
    DECLARE victim BIGINT UNSIGNED;
    DECLARE why TEXT;
    DECLARE late CURSOR FOR
{% include "provision/over_limit.sql" %};
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
    DECLARE CONTINUE HANDLER FOR 1094 BEGIN END;
    OPEN late;
    LOOP
        FETCH late INTO victim, why;
        KILL CONNECTION victim;
    END LOOP;
END
