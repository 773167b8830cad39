// Package stress holds only tests. They put one table of calls, which covers
// every routine that allocates or whose blocks wait for each other, through two
// hardships: running out of memory midway, and sharing the device with other streams.
package stress
