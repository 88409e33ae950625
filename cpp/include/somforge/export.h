#ifndef SOMFORGE_EXPORT_H
#define SOMFORGE_EXPORT_H

/* Symbols without this attribute have hidden visibility. */
#define SOMFORGE_API __attribute__((visibility("default")))

#endif
