for (case in names(family_calibration_cases)) test_calibration(case, family_calibration_cases)
