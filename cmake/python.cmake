# The wheel: an installed tree inside the Python package, with the module manychain._core beside it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS host/python/module.cpp host/python/options.cpp host/python/task.cpp)
find_package(fmt REQUIRED)
target_link_libraries(_core PRIVATE manychain manychain_flags fmt::fmt)
target_compile_definitions(_core PRIVATE MANYCHAIN_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
install(TARGETS _core DESTINATION .)

# The small libraries that a machine may lack go along. Unlike a RUNPATH, an RPATH also serves their own needs.
set_target_properties(manychain PROPERTIES INSTALL_RPATH "$ORIGIN")
target_link_options(manychain PRIVATE LINKER:--disable-new-dtags)
install(RUNTIME_DEPENDENCY_SET libraries PRE_INCLUDE_REGEXES "^lib(csv|fmt|minizip|utf8proc)" PRE_EXCLUDE_REGEXES ".")
