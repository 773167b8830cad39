// Package tile writes kernels in terms of whole tiles of matrices, on top of package builder.
//
// A tile lies in one of three places, and a [Group] of threads moves it between them:
//
//	         Group.Copy, or a Ring            Group.Load
//	 View  ------------------------> Shared -------------> Registers
//	global                           shared <------------- a Fragment
//	memory                           memory Registers.Store in each lane
//
// Load and Store also go straight between a [View] and [Registers]. A view has any
// strides and any shape, and tiles that reach past its edges are padded with zeros.
// The shapes of tiles are constants, and so are their layouts: a [Layout] in shared
// memory, and a [Fragment] in registers.
//
// [Registers.MulAdd] multiplies tiles of real or complex numbers. The [ptx.Class]
// that a group was made for decides whether that takes tensor cores, and whether
// copies are asynchronous, so one kernel serves every card.
//
// No call returns an error. [builder.Kernel.Build] reports mistakes, such as shapes
// that do not match, with the line that called this package.
package tile
