// `witcell build` writes bindings/worker.h from wit/world.wit, and compiles every .c file in this folder.
//
// The worker frees the arguments of its exports and the results of its imports. The bindings free what an export returns.

#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "worker.h"

// A new string. WIT's strings have a length, and no NUL at their end.
__attribute__((format(printf, 1, 2))) static worker_string_t format(const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    char *text;
    int length = vasprintf(&text, pattern, values);
    va_end(values);
    if (length < 0) {
        abort();
    }
    return (worker_string_t){(uint8_t *)text, (size_t)length};
}

static bool is_granted(const char *permission) {
    worker_list_string_t granted;
    witcell_host_context_granted_permissions(&granted);
    bool found = false;
    for (size_t i = 0; i < granted.len; i++) {
        found |= granted.ptr[i].len == strlen(permission) && !memcmp(granted.ptr[i].ptr, permission, granted.ptr[i].len);
    }
    worker_list_string_free(&granted);
    return found;
}

// Adds one to the number that is stored under `key`. Values are JSON text.
static bool count(worker_string_t *key, unsigned long long *visits, witcell_host_storage_error_t *error) {
    witcell_host_storage_option_json_t stored;
    if (!witcell_host_storage_get(key, &stored, error)) {
        return false;
    }
    *visits = 1;
    if (stored.is_some) {
        char digits[32];
        snprintf(digits, sizeof digits, "%.*s", (int)stored.val.json_text.len, stored.val.json_text.ptr);
        *visits += strtoull(digits, NULL, 10);
    }
    witcell_host_storage_option_json_free(&stored);
    witcell_host_storage_json_t value = {format("%llu", *visits)};
    bool is_stored = witcell_host_storage_set(key, &value, error);
    worker_string_free(&value.json_text);
    return is_stored;
}

bool exports_worker_greet(worker_string_t *name, worker_string_t *greeting, worker_string_t *failure) {
    int length = (int)name->len;
    worker_string_t line = format("greeting %.*s", length, name->ptr);
    witcell_host_log_write(WITCELL_HOST_LOG_LEVEL_INFO, &line);

    worker_string_t key = format("visits/%.*s", length, name->ptr);
    unsigned long long visits;
    witcell_host_storage_error_t error;
    bool is_ok = true;
    if (!is_granted("storage.kv")) {
        *greeting = format("Hello, %.*s!", length, name->ptr);
    } else if ((is_ok = count(&key, &visits, &error))) {
        *greeting = format("Hello, %.*s! This is visit %llu.", length, name->ptr, visits);
    } else {
        *failure = format("%.*s", (int)error.message.len, error.message.ptr);
        witcell_host_storage_error_free(&error);
    }
    worker_string_free(&key);
    worker_string_free(&line);
    worker_string_free(name);
    return is_ok;
}
