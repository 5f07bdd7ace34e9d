for (case in names(calibration_cases)) test_calibration(case, calibration_cases)
