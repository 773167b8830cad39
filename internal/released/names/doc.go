// Package names holds the library to the exported names of its last release. It has only test files, which
// use each name with its exact type, so they stop compiling if a change would break a released program.
//
// Constraints of functions may be loosened, and names, fields and methods of structs may be added. At a release,
// renew the files from the module's root, with the headers that the build tag gorgonia needs:
//
//	go run ./internal/released/names/record
package names
