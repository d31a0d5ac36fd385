/* Predicts one row from several threads that share a model, alone and in batches.
 *
 *   serve model.gw area=80 town=Leeds
 *
 * A feature that is not given is missing.
 */
#include <gradwood.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, BATCH = 1000 };

static gradwood_model* model;
static size_t features, outputs;
static double* rows;
static const char** texts;

static void check(gradwood_status status) {
  if (status == GRADWOOD_OK) return;
  fprintf(stderr, "serve: %s\n", gradwood_last_error());
  exit(1);
}

static void set_cell(char* argument) {
  const char* name = strtok(argument, "=");
  const char* text = strtok(NULL, "");
  size_t feature;
  int kind;
  check(gradwood_find_feature(model, name, &feature));
  check(gradwood_describe_feature(model, feature, NULL, &kind, NULL));
  if (text == NULL) return;
  if (kind == GRADWOOD_CATEGORY) {
    check(gradwood_find_category(model, feature, text, &rows[feature]));
  } else if (kind == GRADWOOD_TEXT) {
    texts[feature] = text;
  } else {
    rows[feature] = strtod(text, NULL);
  }
}

static void* predict_batch(void* results) {
  check(gradwood_predict_text(model, rows, texts, BATCH, features, NULL, GRADWOOD_RESPONSE, results,
                              BATCH * outputs));
  return NULL;
}

int main(int argc, char** argv) {
  check(gradwood_load(argv[1], &model));
  features = gradwood_feature_count(model);
  outputs = gradwood_output_count(model);
  rows = malloc(BATCH * features * sizeof *rows);
  texts = calloc(BATCH * features, sizeof *texts);
  double* results = malloc((1 + THREADS * BATCH) * outputs * sizeof *results);
  if (rows == NULL || texts == NULL || results == NULL) return 1;

  for (size_t i = 0; i < features; ++i) rows[i] = NAN;
  for (int i = 2; i < argc; ++i) set_cell(argv[i]);
  for (size_t i = features; i < BATCH * features; ++i) {
    rows[i] = rows[i - features];
    texts[i] = texts[i - features];
  }

  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; ++i) {
    if (pthread_create(&threads[i], NULL, predict_batch, results + (1 + i * BATCH) * outputs) != 0) return 1;
  }
  check(gradwood_predict_text(model, rows, texts, 1, features, NULL, GRADWOOD_RESPONSE, results, outputs));
  for (size_t i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);

  const int differ = memcmp(results, results + outputs, THREADS * BATCH * outputs * sizeof *results) != 0;
  if (differ) fprintf(stderr, "serve: the batches differ from the single row\n");
  for (size_t i = 0; i < outputs; ++i) printf("%.17g\n", results[i]);
  free(results);
  free(texts);
  free(rows);
  gradwood_free(model);
  return differ;
}
