/* A label that is too long keeps the name's start and the words at which it parts from the other
 * names. Each cut is between words and is marked, and brackets stay in pairs. */
#include "report/kernel_label.h"

#include "base/text.h"
#include "profile/parts/kernels.h"
#include <stdio.h>
#include <string.h>

#define CUT "..."
#define CUT_COLUMNS 3
#define OPERATION_JOINT " in "
#define FILLER "_elementwise_kernel"
#define VECTORIZED "vectorized_"
/* Names are compared in pairs, so a table longer than this is labelled a part at a time. */
#define COMPARED_TOGETHER 256
#define SPAN_LIMIT 6

struct span {
    size_t from;
    size_t to;
};

/* The parts of a text that are shown. They may overlap, and are in order of importance. */
struct excerpt {
    const char *text;
    size_t length;
    size_t columns;
    size_t count;
    struct span spans[SPAN_LIMIT];
};

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '#' ||
           (c & 0x80);
}

/* Only a longer word than this is ever cut. */
static size_t word_limit(const struct excerpt *excerpt) {
    return excerpt->columns - (size_t)2 * CUT_COLUMNS - 2;
}

/* The end of the first word at or after `at`. */
static size_t word_end(const struct excerpt *excerpt, size_t at) {
    const char *text = excerpt->text + at;
    size_t length = 0;
    while (text[length] && !is_letter(text[length])) {
        length++;
    }
    while (is_letter(text[length])) {
        length++;
    }
    return at + (length > word_limit(excerpt) ? text_clip(text, word_limit(excerpt)) : length);
}

/* The start of the last word at or before `at`. */
static size_t word_start(const struct excerpt *excerpt, size_t at) {
    size_t from = at;
    while (from > 0 && !is_letter(excerpt->text[from])) {
        from--;
    }
    while (from > 0 && is_letter(excerpt->text[from - 1])) {
        from--;
    }
    size_t limit = word_limit(excerpt);
    return at - from < limit ? from : text_clip(excerpt->text, at - limit / 4);
}

static size_t append(char *out, size_t length, const char *text, size_t size) {
    if (out) {
        memcpy(out + length, text, size);
        out[length + size] = '\0';
    }
    return length + size;
}

/* A gap no longer than the mark of a cut is shown too. */
static bool is_shown(const struct excerpt *excerpt, size_t at) {
    size_t gap_from = 0;
    size_t gap_to = excerpt->length;
    for (const struct span *span = excerpt->spans; span < excerpt->spans + excerpt->count; span++) {
        if (span->from <= at && at < span->to) {
            return true;
        }
        gap_from = span->to <= at && span->to > gap_from ? span->to : gap_from;
        gap_to = span->from > at && span->from < gap_to ? span->from : gap_to;
    }
    return gap_to - gap_from <= CUT_COLUMNS;
}

/* Returns the length, which no valid text's columns exceed. `out` may be NULL. */
static size_t render(const struct excerpt *excerpt, char *out) {
    size_t length = 0;
    size_t depth = 0;
    uint64_t open_shown = 0; /* a bit for each open bracket, the innermost lowest */
    bool in_cut = false;
    for (size_t at = 0; at < excerpt->length && length <= excerpt->columns; at++) {
        char c = excerpt->text[at];
        bool shown = is_shown(excerpt, at);
        if (c == '<' || c == '(') {
            shown = shown || (c == '<' && depth == 0);
            open_shown = open_shown << 1 | shown;
            depth++;
        } else if ((c == '>' || c == ')') && depth > 0) {
            shown = open_shown & 1;
            open_shown >>= 1;
            depth--;
            if (!shown) {
                continue;
            }
        }
        if (shown || !in_cut) {
            length = append(out, length, shown ? &c : CUT, shown ? 1 : CUT_COLUMNS);
        }
        in_cut = !shown;
    }
    return length;
}

/* Sets a span, or adds one, unless it is nothing new or the label would be too long. */
static bool show(struct excerpt *excerpt, size_t index, size_t from, size_t to) {
    struct excerpt tried = *excerpt;
    if (index == SPAN_LIMIT || (tried.spans[index].from == from && tried.spans[index].to == to)) {
        return false;
    }
    tried.spans[index] = (struct span){from, to};
    tried.count += index == tried.count;
    if (render(&tried, NULL) > tried.columns) {
        return false;
    }
    *excerpt = tried;
    return true;
}

static bool grow_right(struct excerpt *excerpt, size_t index) {
    struct span span = excerpt->spans[index];
    return show(excerpt, index, span.from, word_end(excerpt, span.to));
}

static bool grow_left(struct excerpt *excerpt, size_t index) {
    struct span span = excerpt->spans[index];
    return span.from > 0 && show(excerpt, index, word_start(excerpt, span.from - 1), span.to);
}

/* Half an identifier reads badly, so the rest of it comes before anything new. */
static void finish_identifier(struct excerpt *excerpt, size_t index) {
    struct span span = excerpt->spans[index];
    const char *text = excerpt->text;
    while (span.from > 0 && (is_letter(text[span.from - 1]) || text[span.from - 1] == '_')) {
        span.from--;
    }
    while (is_letter(text[span.to]) || text[span.to] == '_') {
        span.to++;
    }
    show(excerpt, index, span.from, span.to);
}

/* The latest of `partings` before `limit`, or 0. */
static size_t latest_parting(const size_t *partings, size_t count, size_t limit) {
    size_t latest = 0;
    for (size_t i = 0; i < count; i++) {
        latest = partings[i] > latest && partings[i] < limit ? partings[i] : latest;
    }
    return latest;
}

static bool show_parting(struct excerpt *excerpt, size_t at) {
    const char *text = excerpt->text;
    /* A name that stops where another goes on is known by its last word. */
    size_t from = !text[at] || is_letter(text[at - 1]) ? word_start(excerpt, at - 1) : at;
    return show(excerpt, excerpt->count, from, word_end(excerpt, from));
}

/* Where whole words leave no room for the difference, it matters more than they do. */
static void force_parting(struct excerpt *excerpt, size_t at) {
    struct span head = excerpt->spans[0];
    size_t head_length = text_clip(excerpt->text + head.from, excerpt->columns / 3);
    if (head.from + head_length < head.to) {
        show(excerpt, 0, head.from, head.from + head_length);
    }
    size_t from = text_clip(excerpt->text, at - 1);
    bool shown = show_parting(excerpt, at);
    for (size_t length = excerpt->columns / 2; !shown && length > 1; length--) {
        shown = show(excerpt, excerpt->count, from, from + text_clip(excerpt->text + from, length));
    }
}

/* `start` is where the function's own name begins, and `partings` where other names differ. */
static void shorten(char *out, const char *text, size_t start, const size_t *partings, size_t count,
                    size_t columns, size_t first_parting) {
    struct excerpt excerpt = {.text = text, .length = strlen(text), .columns = columns};
    show(&excerpt, 0, start, word_end(&excerpt, start));
    if (strstr(text, OPERATION_JOINT)) {
        finish_identifier(&excerpt, 0);
    }
    if (first_parting > 0) {
        show_parting(&excerpt, first_parting);
    }
    size_t at = latest_parting(partings, count, SIZE_MAX);
    if (at > 0 && !show_parting(&excerpt, at)) {
        force_parting(&excerpt, at);
    }
    while (excerpt.spans[0].to - start < columns / 4 && grow_right(&excerpt, 0)) {
    }
    while ((at = latest_parting(partings, count, at)) > 0) {
        show_parting(&excerpt, at);
    }
    for (size_t i = 1; i <= excerpt.count; i++) {
        finish_identifier(&excerpt, i % excerpt.count);
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 1; i <= excerpt.count; i++) {
            grew |= grow_right(&excerpt, i % excerpt.count);
        }
        for (size_t i = 0; !grew && i < excerpt.count; i++) {
            grew = grow_left(&excerpt, i);
        }
    }
    char label[KERNEL_LABEL_MAX_COLUMNS + 1];
    if (excerpt.count > 0) {
        render(&excerpt, label);
    }
    text_display(out, excerpt.count > 0 ? label : text, columns);
}

static size_t common_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length]) {
        length++;
    }
    return length;
}

/* A name's own words say more than "...<...>". Its template's arguments go if they are not needed
 * to tell it from the others. */
static void label_without_arguments(char *out, size_t self, const char **plain, size_t count,
                                    size_t columns) {
    const char *text = plain[self];
    const char *joint = strstr(text, OPERATION_JOINT);
    size_t length = joint ? (size_t)(joint - text) : strcspn(text, "<");
    char bare[256];
    for (size_t other = 0; other < count; other++) {
        if (other != self && strncmp(text, plain[other], length + 1) == 0) {
            return;
        }
    }
    size_t skipped = strncmp(text, VECTORIZED, strlen(VECTORIZED)) ? 0 : strlen(VECTORIZED);
    if (joint && length > columns) {
        length = strcspn(text, "< ");
    }
    snprintf(bare, sizeof bare, "%.*s", (int)excess(length, skipped), text + skipped);
    if (text_columns(bare) <= columns) {
        text_display(out, bare, columns);
    } else {
        shorten(out, bare, 0, NULL, 0, columns, 0);
    }
}

/* The difference from `rival` comes first, unless that is `self`. */
static void label_one(char *out, size_t self, const char **full, const char **plain, size_t count,
                      size_t columns, size_t rival) {
    bool has_twin = false;
    for (size_t other = 0; other < count; other++) {
        has_twin |= strcmp(plain[self], plain[other]) == 0 && strcmp(full[self], full[other]) != 0;
    }
    /* A graph's full name is no help: its row tells where it was built. */
    has_twin = has_twin && strncmp(full[self], GRAPH_NAME_START, strlen(GRAPH_NAME_START)) != 0;
    const char **texts = has_twin ? full : plain;
    const char *text = texts[self];
    if (text_columns(text) <= columns) {
        text_display(out, text, columns);
        return;
    }
    size_t partings[COMPARED_TOGETHER];
    for (size_t other = 0; other < count; other++) {
        partings[other] = strcmp(text, texts[other]) ? common_length(text, texts[other]) : 0;
    }
    const char *own = memmem(text, strlen(text), plain[self], strcspn(plain[self], "<"));
    shorten(out, text, own ? (size_t)(own - text) : 0, partings, count, columns, partings[rival]);
    if (rival == self && (strstr(out, CUT "<" CUT ">") || strstr(text, OPERATION_JOINT))) {
        label_without_arguments(out, self, plain, count, columns);
    }
}

/* "vectorized_elementwise_kernel<4, MulFunctor<float>>" keeps its start when it is cut, and that
 * says nothing. So one that is too long becomes "MulFunctor<float> in vectorized<4...>". */
static const char *with_operation_first(const char *plain, size_t columns, struct arena *scratch) {
    size_t length = 0;
    const char *operation = text_columns(plain) > columns ? kernel_operation(plain, &length) : NULL;
    if (!operation || operation < plain + strcspn(plain, "<")) {
        return plain;
    }
    size_t arguments = strcspn(operation + length, ">,");
    if (operation[length] == '<' && operation[length + arguments] == '>' &&
        !memchr(operation + length + 1, '<', arguments)) {
        length += arguments + 1;
    }
    size_t bytes = length + sizeof OPERATION_JOINT + strlen(plain);
    char *text = arena_alloc(scratch, bytes);
    if (text) {
        snprintf(text, bytes, "%.*s" OPERATION_JOINT "%s", (int)length, operation, plain);
        char *filler = strstr(text + length, FILLER);
        if (filler) {
            memmove(filler, filler + strlen(FILLER), strlen(filler + strlen(FILLER)) + 1);
        }
    }
    return text ? text : plain;
}

/* The first of `count` labels that equals this one, or `count`. */
static size_t find_label(const char *label, const char **labels, size_t count) {
    size_t at = 0;
    while (at < count && strcmp(label, labels[at]) != 0) {
        at++;
    }
    return at;
}

static void label_together(const char **names, size_t count, size_t columns,
                           struct arena *scratch) {
    const char *full[COMPARED_TOGETHER];
    const char *plain[COMPARED_TOGETHER];
    for (size_t i = 0; i < count; i++) {
        full[i] = names[i] + (strncmp(names[i], "void ", 5) == 0 ? 5 : 0);
        plain[i] = with_operation_first(kernel_plain_name(names[i], scratch), columns, scratch);
    }
    for (size_t i = 0; i < count; i++) {
        char label[TEXT_BYTES(KERNEL_LABEL_MAX_COLUMNS)];
        label_one(label, i, full, plain, count, columns, i);
        size_t rival = find_label(label, names, i);
        if (rival < i) {
            label_one(label, i, full, plain, count, columns, rival);
        }
        if (find_label(label, names, i) < i) {
            label_one(label, i, full, plain, count, columns - 5, i);
            snprintf(label + strlen(label), 6, " #%u", (unsigned)(i + 1) % 1000);
        }
        const char *copy = arena_copy_text(scratch, label, strlen(label));
        names[i] = copy ? copy : names[i];
    }
}

void kernel_labels(const char **names, size_t count, size_t columns, struct arena *scratch) {
    for (size_t i = 0; i < count; i += COMPARED_TOGETHER) {
        label_together(names + i, count - i < COMPARED_TOGETHER ? count - i : COMPARED_TOGETHER,
                       columns, scratch);
    }
}
