#include "outline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `expected` lists each definition as "name:line-last_line/parameters ". */
static void assert_outline(const char *source, const char *expected) {
    vml_outline outline = vml_outline_read(source, strlen(source));
    char found[512] = "";
    for (size_t i = 0; i < outline.count; i++) {
        const vml_definition *d = &outline.definitions[i];
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s:%d-%d/%d ",
                 d->name ? d->name : "?", d->line, d->last_line, d->parameters);
    }
    vml_outline_free(&outline);
    assert_string_equal(found, expected);
}

static void every_form_of_definition_is_named(void **unused) {
    (void)unused;
    assert_outline("function a.b : c(x, ...) end", "a.b:c:1-1/2 ");
    assert_outline("local f <const> = function() end", "f:1-1/0 ");
    assert_outline("t[k].x[1] = function() end", "t[k].x[1]:1-1/0 ");
    assert_outline("t = {1, a = function() end, ['b c'] = function() end}", "a:1-1/0 b c:1-1/0 ");
    assert_outline("f().x = function() end", "x:1-1/0 ");
}

static void a_function_that_is_not_assigned_has_no_name(void **unused) {
    (void)unused;
    assert_outline("x = y == function() end", "?:1-1/0 ");
    assert_outline("local a, b = function() end, function() end", "?:1-1/0 ?:1-1/0 ");
    assert_outline("sort(t, function(a, b) end)", "?:1-1/2 ");
}

static void strings_and_comments_hide_keywords(void **unused) {
    (void)unused;
    assert_outline("-- function a()\n--[==[ ]] function b()\n]==] s = 'function \\' end' .. [[\n"
                   "function c() ]] function d() return \"end\\\n\" end",
                   "d:4-5/0 ");
}

static void blocks_do_not_end_their_function(void **unused) {
    (void)unused;
    assert_outline("function f()\nif a then elseif b then end\nwhile c do end\nrepeat until d\nend",
                   "f:1-5/0 ");
}

static void lines_are_counted_as_lua_counts_them(void **unused) {
    (void)unused;
    assert_outline("\xEF\xBB\xBF#!/bin/lua '\r\n\n\r\rfunction\nf() end local function\ng() end",
                   "f:4-5/0 g:6-6/0 ");
}

static void any_bytes_give_definitions_in_order(void **unused) {
    (void)unused;
    static const char *const pieces[] = {"function", "end", " ", "\n", "(",   ")", "[",
                                         "]",        "{",   "}", "=",  "--",  "'", "\\",
                                         ".",        "x",   ",", "0",  "\xff"};
    unsigned seed = 1;
    size_t definitions = 0;
    for (int round = 0; round < 5000; round++) {
        char text[512] = "";
        for (int count = rand_r(&seed) % 60; count; count--)
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s",
                     pieces[(size_t)rand_r(&seed) % (sizeof pieces / sizeof *pieces)]);
        /* An exact copy lets the sanitizer see a read past the end. */
        size_t length = strlen(text);
        char *exact = malloc(length + !length);
        for (size_t i = 0; i < length; i++)
            exact[i] = text[i];
        vml_outline outline = vml_outline_read(exact, length);
        for (size_t i = 1; i < outline.count; i++)
            assert_true(outline.definitions[i - 1].line <= outline.definitions[i].line);
        definitions += outline.count;
        vml_outline_free(&outline);
        free(exact);
    }
    assert_true(definitions > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_definition_is_named),
        cmocka_unit_test(a_function_that_is_not_assigned_has_no_name),
        cmocka_unit_test(strings_and_comments_hide_keywords),
        cmocka_unit_test(blocks_do_not_end_their_function),
        cmocka_unit_test(lines_are_counted_as_lua_counts_them),
        cmocka_unit_test(any_bytes_give_definitions_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
