package tile

import public "github.com/ptxla/ptxla/ptx/tile"

// View is the public package's, for the files that still import this one.
type View = public.View

// DeclareView is the public package's.
var DeclareView = public.DeclareView
