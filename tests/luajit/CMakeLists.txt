pkg_check_modules(luajit REQUIRED IMPORTED_TARGET luajit)
vmscope_add_unit_tests(vmscope::luajit PkgConfig::luajit)
