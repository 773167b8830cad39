// Package stress holds only tests, which put the routines through hardships on
// back ends made for them: running out of memory midway, sharing the device with
// other streams, strides beyond 32 bits, a hundred sizes in a row, and the limits of each card.
//
// The first two use one table of calls, which covers every routine that allocates
// or whose blocks wait for each other.
package stress
