# The reference model links nothing of the product's, not even the decoder: it interprets assembly text.
add_library(shaderd_model STATIC
  memory.cpp real.cpp scalar.cpp statement.cpp vector.cpp vector_operations.cpp wave.cpp)
shaderd_export_headers(shaderd_model model)
target_compile_options(shaderd_model PRIVATE -O1 -frounding-math)
