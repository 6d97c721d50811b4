ALTER DATABASE {{ database }} SET {{ option }} OFF
