/* The environment of a program that we start. Users' text reaches programs only this way. */
#pragma once

struct variable {
    const char *name; /* NULL ends a list */
    const char *value;
};

/* A copy of our own, with these in place of any of the same name. */
char **environment_with(const struct variable variables[]);
/* Accepts NULL. */
void environment_free(char **environment);
