/* Gradwood's C API: load a model file, read its schema, and predict.
 *
 * A model never changes, so any number of threads may use one at once. A call runs on the calling
 * thread alone. A function that can fail returns a status, after which gradwood_last_error() has a
 * message; no C++ exception ever leaves one. All text is UTF-8.
 *
 * A row is one number for each feature, in the model's order:
 *   - NaN for a missing value;
 *   - for a date, the seconds since 1970 in UTC, and for a duration, its seconds;
 *   - for a category, what gradwood_find_category() gives for its text. Where the categories are
 *     numbers within 2^53, that is the number itself;
 *   - for free text, any number: gradwood_predict_text() takes the text itself.
 * The library computes any derived features, such as a date's weekday.
 */
#ifndef GRADWOOD_H
#define GRADWOOD_H

#include <stddef.h>

/* It rises only if a program built against an earlier header could break. */
#define GRADWOOD_ABI_VERSION 1

#if defined(_WIN32) && defined(GRADWOOD_BUILDING)
#define GRADWOOD_API __declspec(dllexport)
#elif defined(__GNUC__)
#define GRADWOOD_API __attribute__((visibility("default")))
#else
#define GRADWOOD_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gradwood_model gradwood_model; /* NOLINT(readability-identifier-naming) */

typedef int gradwood_status;
enum {
  GRADWOOD_OK = 0,
  GRADWOOD_BAD_ARGUMENT = 1,
  GRADWOOD_UNREADABLE_FILE = 2,
  GRADWOOD_BAD_MODEL = 3, /* damaged, or from a newer version */
  GRADWOOD_OUT_OF_MEMORY = 4,
  GRADWOOD_INTERNAL_ERROR = 5
};

/* The kinds of feature. */
enum {
  GRADWOOD_NUMBER = 0,
  GRADWOOD_CATEGORY = 1,
  GRADWOOD_DATE = 2,
  GRADWOOD_DURATION = 3,
  GRADWOOD_TEXT = 4
};

/* What to predict: values or probabilities, or the sums before the link. */
enum { GRADWOOD_RESPONSE = 0, GRADWOOD_MARGIN = 1 };

/* The library's own GRADWOOD_ABI_VERSION, and its release, such as "1.2.0". */
GRADWOOD_API int gradwood_abi_version(void);
GRADWOOD_API const char* gradwood_version(void);

/* Why this thread's last failed call failed. The text lasts until its next failure. */
GRADWOOD_API const char* gradwood_last_error(void);

/* On failure, *model is NULL. The bytes are not needed afterwards. */
GRADWOOD_API gradwood_status gradwood_load(const char* path, gradwood_model** model);
GRADWOOD_API gradwood_status gradwood_load_bytes(const void* bytes, size_t size,
                                                 gradwood_model** model);

/* NULL is allowed. */
GRADWOOD_API void gradwood_free(gradwood_model* model);

/* All are 0 for NULL. With two classes there is one output: the second's probability. */
GRADWOOD_API size_t gradwood_feature_count(const gradwood_model* model);
GRADWOOD_API size_t gradwood_output_count(const gradwood_model* model);
GRADWOOD_API size_t gradwood_class_count(const gradwood_model* model);
GRADWOOD_API int gradwood_needs_offsets(const gradwood_model* model);

/* Any of the results may be NULL. Names last as long as the model. */
GRADWOOD_API gradwood_status gradwood_describe_feature(const gradwood_model* model, size_t feature,
                                                       const char** name, int* kind,
                                                       size_t* categories);
GRADWOOD_API gradwood_status gradwood_category_name(const gradwood_model* model, size_t feature,
                                                    size_t category, const char** name);
GRADWOOD_API gradwood_status gradwood_class_name(const gradwood_model* model, size_t index,
                                                 const char** name);

GRADWOOD_API gradwood_status gradwood_find_feature(const gradwood_model* model, const char* name,
                                                   size_t* feature);

/* The number that stands for a category in a row, or NaN if training never saw it. The text may
 * differ in ASCII case and padding, if only one category fits. */
GRADWOOD_API gradwood_status gradwood_find_category(const gradwood_model* model, size_t feature,
                                                    const char* text, double* cell);

/* `cells` has `rows` rows of `features` numbers, one after another, and `out` has room for
 * `capacity` results: it needs one for each row and output. `offsets` is NULL, or shaped like the
 * results. A batch of some hundred rows is much faster than its rows one by one. */
GRADWOOD_API gradwood_status gradwood_predict(const gradwood_model* model, const double* cells,
                                              size_t rows, size_t features, const double* offsets,
                                              int output, double* out, size_t capacity);
GRADWOOD_API gradwood_status gradwood_predict_float(const gradwood_model* model, const float* cells,
                                                    size_t rows, size_t features,
                                                    const double* offsets, int output, double* out,
                                                    size_t capacity);

/* For a model with free text. `texts` is shaped like `cells`, and is read only where a feature is
 * of that kind. NULL there is a missing value. */
GRADWOOD_API gradwood_status gradwood_predict_text(const gradwood_model* model, const double* cells,
                                                   const char* const* texts, size_t rows,
                                                   size_t features, const double* offsets,
                                                   int output, double* out, size_t capacity);

/* The responses of one row, without offsets. */
GRADWOOD_API gradwood_status gradwood_predict_row(const gradwood_model* model, const double* cells,
                                                  size_t features, double* out, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
