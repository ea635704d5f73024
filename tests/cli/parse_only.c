/* The yardstick of scale.py: Jansson parses each file named on standard input, and nothing more. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    static char bytes[16 << 20];
    char path[4096];
    while (fgets(path, sizeof path, stdin)) {
        path[strcspn(path, "\n")] = '\0';
        FILE *file = fopen(path, "rb");
        /* From memory, which is faster than json_load_file. */
        json_t *document =
            file ? json_loadb(bytes, fread(bytes, 1, sizeof bytes, file), 0, NULL) : NULL;
        if (!document) {
            fprintf(stderr, "can't parse %s\n", path);
            exit(1);
        }
        json_decref(document);
        fclose(file);
    }
    return 0;
}
