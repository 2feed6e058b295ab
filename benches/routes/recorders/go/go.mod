module routerecorder

go 1.24
